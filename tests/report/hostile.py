"""A name that is markup, a formula, a command and an expression."""

NAME = r'=<script>alert(1)</script> | \input{x} & _a_ "+<img src=x>'
