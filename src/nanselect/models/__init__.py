"""The models that judge a set of columns, and what is stored for new rows."""
