"""Turns a rule's `Suggestion` into a `Fix`: edits that are known to remove the finding.

`spelling` finds the candidate edits, with `origins` and `parsed_source`; `verification` analyses the edited
source; `safety` withholds what could break the model, with `behaviour`, `variability` and `unseen_uses`;
`applying` makes the edits. A new fix needs only a new suggestion, in its rule or `rules/suggestions`.
"""
