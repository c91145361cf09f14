"""The web console, and the playground that it draws."""
