"""How views look: laid out as shapes on a 1024 x 768 stage, then painted at any size."""
