"""A view for each kind of value. All markup is in `../templates`, where every value is escaped."""
