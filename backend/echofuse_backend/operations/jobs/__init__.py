"""The pages of jobs, which clinicians and researchers share."""
