"""Working out which pixels of a box or a filled outline are the object's bars."""
