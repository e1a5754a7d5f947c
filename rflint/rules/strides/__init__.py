"""RF1xx: strides that leave positions unread or unwritten."""
