"""The suggestions that several rules make. One that a single rule makes stands in that rule's file.

A suggestion with `SetArgument` changes needs no more code to become a fix: `rflint.fixes` spells the changes
as edits, verifies them and applies them.
"""
