"""What a folder of reports must look like, however its run ended."""

import json
from xml.etree import ElementTree

TITLES = {"pass": "Passed", "block": "Blocked"}


def assert_whole_and_right(folder, verdict):
    """Each report is absent, or complete and of this verdict. Returns how many there are."""
    found = {path.name: path.read_text() for path in folder.glob("[!.]*")}
    assert found.keys() <= {"run.json", "report.md", "report.html", "junit.xml"}
    if "run.json" in found:
        assert json.loads(found["run.json"])["verdict"] == verdict
    if "report.md" in found:
        assert TITLES[verdict] in found["report.md"].partition("\n")[0]
        assert found["report.md"].endswith("</sub>\n")
    if "report.html" in found:
        assert TITLES[verdict] in found["report.html"].partition("</title>")[0]
        assert found["report.html"].rstrip().endswith("</html>")
    if "junit.xml" in found:
        assert (ElementTree.fromstring(found["junit.xml"]).get("failures") == "0") == (verdict == "pass")
    return len(found)
