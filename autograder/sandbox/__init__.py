"""The boundary around student code: `host` outside, `guest` inside, and what the two share."""
