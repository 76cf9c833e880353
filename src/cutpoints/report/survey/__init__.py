"""The page for a whole questionnaire."""
