"""`# rflint:` comments: directives, the contracts that they declare, and ignores."""
