"""What several rules share: where a finding stands, its words, and witnesses."""
