"""Bundles the report's chart library when the package is built, so that users need no bundler."""

from pathlib import Path

import vl_convert
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SCRIPT = "src/foldwise/report/templates/vega.js"
NOTICE = (
    "/*! Vega, Vega-Lite and Vega-Embed: copyright University of Washington Interactive Data Lab,\n"
    " * under the BSD 3-Clause licence. D3: copyright Mike Bostock, under the ISC licence. */\n"
)


class BundleCharts(BuildHookInterface):
    def initialize(self, version, build_data):
        script = NOTICE + vl_convert.javascript_bundle(vl_version="6.1")
        Path(self.root, SCRIPT).write_bytes(script.encode())
        build_data["artifacts"].append(SCRIPT)
