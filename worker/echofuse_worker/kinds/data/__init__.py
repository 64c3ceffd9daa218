"""Jobs on loops, references and screeners, for clinicians and researchers alike."""
