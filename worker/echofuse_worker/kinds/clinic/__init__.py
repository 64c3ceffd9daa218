"""Jobs on patients' studies."""
