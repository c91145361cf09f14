"""The command for named keys."""

from typing import Annotated

import typer

from maxmargin_service.cli import display
from maxmargin_service.cli.connection import PANEL, AsJson, Url, connected
from maxmargin_service.cli.failure import fail

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def keys(
    name: Annotated[str | None, typer.Argument(help="The key to make or to revoke.")] = None,
    role: Annotated[str | None, typer.Option(help="Make it: predict, read or admin.")] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A model that it is for.", show_default="all")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Revoke it.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the named keys, or make one and print it this once, or revoke one."""
    if bool(role) + revoke != bool(name) or (model and not role):
        fail("Give a key's name with either --role or --revoke, or nothing for a list.", status=2)
    with connected(url) as client:
        if name and role:
            made = client.make_key(name, role, model or None)
            (display.show_json if as_json else typer.echo)(made if as_json else made["key"])
        elif name:
            client.revoke_key(name)
            typer.echo(f"Revoked the key {name}.", err=True)
        elif as_json:
            display.show_json(client.named_keys())
        else:
            rows = (
                [
                    key["name"],
                    key["role"],
                    key["models"] or "(all)",
                    display.moment(key["created_at"]),
                ]
                for key in client.named_keys()
            )
            display.show_table(["name", "role", "models", "made (UTC)"], rows)
