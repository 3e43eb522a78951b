"""What a search is told, and how its candidates are scored and picked."""
