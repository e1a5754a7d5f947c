"""Results that are kept between checks, and what is left of them after an edit."""
