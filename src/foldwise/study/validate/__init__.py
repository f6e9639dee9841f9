"""What a validator asks of tested rows: by score band, segment and period, and against a rival."""
