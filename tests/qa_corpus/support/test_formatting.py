from qa_corpus.support import formatting


def test_a_log_gets_plain_lines_now_and_then(capsys, monkeypatch):
    assert list(formatting.progress_bar(range(3), "Reading")) == [0, 1, 2]
    assert capsys.readouterr().err.count("\n") == 1
    monkeypatch.setattr(formatting, "SECONDS_BETWEEN_LINES", 0)
    list(formatting.progress_bar(range(3), "Reading", mininterval=0))
    lines = capsys.readouterr().err
    assert "Reading: 2 of 3" in lines
    assert all(line.isprintable() for line in lines.split("\n"))
