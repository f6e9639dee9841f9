"""What `monitor` prints."""

from foldwise.cli.block_screen import show_block
from foldwise.cli.language import language
from foldwise.cli.screen import show, show_finding
from foldwise.monitor.monitoring import Monitoring
from foldwise.report.monitoring import MonitoringView

_SHOWN_COLUMNS = 8
_STYLES = {"stable": "bold", "watch": "bold yellow", "shifted": "bold red"}


def show_monitoring(result: Monitoring) -> None:
    view = MonitoringView(result, language())
    show(view.say(f"verdict-{result.verdict}"), _STYLES[result.verdict])
    for sentence in view.sentences():
        show(sentence)
    for severity, message, remedy in view.findings():
        show_finding(severity, message, remedy)
    if result.periods:
        show_block(view.periods(), most=len(result.periods))
    show_block(view.columns(_SHOWN_COLUMNS))
    show()
    show(view.say("unknown"))
