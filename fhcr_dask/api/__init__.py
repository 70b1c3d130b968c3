"""The functions behind the commands that tie several layers together."""
