"""What the participant does. The logic knows no library; one adapter speaks PsychoPy."""
