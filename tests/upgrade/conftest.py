import pytest


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.extended)]
)
def new_database(request):
    """A function that gives the `database_url` of an empty database: None, for SQLite."""
    if request.param == "sqlite":
        return lambda: None
    return request.getfixturevalue("postgresql").create_database
