"""A graph at concrete sizes, element by element: the values of masks, and what each element reads."""
