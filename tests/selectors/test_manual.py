"""The recipes in the manual run as written, and print what their comments say."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def recipes(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("recipe", recipes("library.md"), ids=lambda recipe: recipe.splitlines()[-1][:40])
def test_a_recipe_of_the_library_prints_what_it_says(recipe, capsys):
    exec(recipe, {})
    printed = [re.findall(r"\w+", line) for line in capsys.readouterr().out.splitlines()]
    promised = [comment.split(", ") for comment in re.findall(r"^print\(.*\)  # (.*)", recipe, re.MULTILINE)]
    assert printed == promised if promised else printed


def test_the_example_of_a_new_selector_finds_the_petals():
    from sklearn.datasets import load_iris

    example = {"__name__": __name__}
    exec(recipes("adding-a-selector.md")[0], example)
    selector = example["QuantileSelector"](k=2).fit(*load_iris(return_X_y=True))
    assert selector.get_support(indices=True).tolist() == [2, 3]
