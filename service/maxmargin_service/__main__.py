from maxmargin_service.cli import app

app(prog_name="maxmargin")
