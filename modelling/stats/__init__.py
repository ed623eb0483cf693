"""Group statistics: arrays and tables in, tables out."""
