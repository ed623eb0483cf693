"""A session in real time: one supervisor, and processes for the task, the recorder and the fits."""
