"""A known name is suggested only for a name that is one typo away from it."""

import pytest

from sceneaware_metrics.core.names import Vocabulary

KNOWN = Vocabulary(["dishes", "cat", "Barn Swallow", "Western Bluebird", "class1", "Speech"])


@pytest.mark.parametrize("name", ["dishs", "disshes", "dishez", "dihses", "Dish-es"])
def test_a_typo_is_recognized(name):
    assert KNOWN.find_closest(name) == KNOWN.find_misspelling(name) == "dishes"
    assert KNOWN.suggestion(name) == "Did you mean 'dishes'?"


@pytest.mark.parametrize("name", ["Eastern Bluebird", "Bank Swallow", "class2", "Screech", "fish"])
def test_a_different_word_gets_no_suggestion(name):
    assert KNOWN.find_closest(name) is None
    assert KNOWN.hint(name) == ""
    assert KNOWN.suggestion(name).startswith("The known names are 'Barn Swallow'")


def test_a_short_word_is_suggested_only_in_an_error():
    assert KNOWN.suggestion("car") == "Did you mean 'cat'?"
    assert KNOWN.hint("car") == ""
