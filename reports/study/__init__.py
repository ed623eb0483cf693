"""The study report: its tables, figures and page."""
