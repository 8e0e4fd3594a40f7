"""junit.xml: a failure is the system's (exit 1), and an error is the rig's (exit 2)."""

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from rig.errors import printable
from rig.judging.report import Report
from rig.reports.cases import cases
from rig.reports.wording import headline, what_ran

_RESULTS = {"failure": Failure, "error": Error, "skipped": Skipped}


def render_junit(report: Report) -> bytes:
    name = f"rig.{'rehearsal.' if report.options.purpose == 'rehearsal' else ''}{report.path}"
    suite, made = TestSuite(name), []
    suite.add_property("verdict", printable(headline(report)))
    suite.add_property("subject", printable(what_ran(report)))
    suite.add_property("sensitivity", report.sensitivity)
    for case in cases(report):
        made.append(test := TestCase(case.name, f"{name}.{case.group}"))
        if kind := _RESULTS.get(case.result):
            result = kind(case.message)
            result.text = case.detail
            test.result = [result]
        else:
            test.system_out = case.message
    suite.add_testcases(made)
    document = JUnitXml()
    document.add_testsuite(suite)
    document.update_statistics()
    content: bytes = document.tostring()
    return content
