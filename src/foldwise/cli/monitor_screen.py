"""What `monitor` prints."""

from foldwise.cli.block_screen import show_block
from foldwise.cli.screen import show, show_findings
from foldwise.monitor.monitoring import Monitoring
from foldwise.report.monitoring import MonitoringView

_SHOWN_COLUMNS = 8
_STYLES = {"stable": "bold", "watch": "bold yellow", "shifted": "bold red"}


def show_monitoring(result: Monitoring) -> None:
    view = MonitoringView(result, "en")
    show(view.say(f"verdict-{result.verdict}"), _STYLES[result.verdict])
    for sentence in view.sentences():
        show(sentence)
    show_findings(result.findings)
    if result.periods:
        show_block(view.periods(), most=len(result.periods))
    show_block(view.columns(_SHOWN_COLUMNS))
    show()
    show(result.unknown)
