import pytest

from svmgrade.reports.class_rows import as_text


@pytest.mark.parametrize(
    ("text", "cell"),
    [("@a", "'@a"), (" -1+1", "' -1+1"), ("\t=1", "\\t=1"), ("a;=1", "a;'=1"), ("a-b", "a-b")],
)
def test_text_that_a_spreadsheet_would_run(text, cell):
    assert as_text(text) == cell
