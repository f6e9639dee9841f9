"""What boosting and forests share once they are fitted: a sum of binary trees."""
