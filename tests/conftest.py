import pytest

from syntapse.api.cli import main


@pytest.fixture
def syntapse(capsys):
    """Runs a command in this process, and gives its exit code, standard output and standard error."""

    def call(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(arguments))
        return exit.value.code, *capsys.readouterr()

    return call
