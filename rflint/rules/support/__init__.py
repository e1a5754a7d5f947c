"""What several rules share: where a finding stands, its words, witnesses and cures."""
