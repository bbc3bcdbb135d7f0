import pytest

from workers.cli.commands.serve import learn, serve


@pytest.mark.parametrize("command", [serve, learn])
@pytest.mark.parametrize("flag", ["accept_loss", "disposable", "kafka_tls"])
@pytest.mark.parametrize(
    ("text", "meaning"), [("false", False), ("0", False), ("", False), ("true", True), ("1", True)]
)
def test_a_flags_variable_means_what_it_says(monkeypatch, command, flag, text, meaning):
    monkeypatch.setenv(f"EYEFUL_{flag.upper()}", text)
    assert command.make_context(command.name, []).params[flag] is meaning
