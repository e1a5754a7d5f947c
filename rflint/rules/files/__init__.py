"""The RF0xx rules, which concern files and comments. `engine` and `directives` detect the problems."""
