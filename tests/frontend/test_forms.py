import pytest

from echofuse_frontend.environment import templates

forms = templates.get_template("forms.html").module


@pytest.mark.parametrize(
    ("control", "arguments"), [("input", ()), ("textarea", ()), ("select", ([("a", "A")],))]
)
def test_further_keywords_become_attributes_unless_they_are_none(control, arguments):
    markup = getattr(forms, control)("age", "Age", *arguments, disabled="", title='"x"', autofocus=None)

    assert 'disabled=""' in markup
    assert 'title="&#34;x&#34;"' in markup
    assert "autofocus" not in markup
