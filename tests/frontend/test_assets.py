from echofuse_frontend import assets


def test_the_address_changes_with_any_file_or_with_plotly(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "__file__", tmp_path / "assets.py")
    script = tmp_path / "static" / "js" / "main.js"
    script.parent.mkdir(parents=True)
    script.write_text("before")
    first = assets._fingerprint()
    assert assets._fingerprint() == first

    script.write_text("after")
    second = assets._fingerprint()
    monkeypatch.setattr(assets, "version", lambda package: "99")
    assert len({first, second, assets._fingerprint()}) == 3
