"""The searches behind the rules on strides, dilations, alignment and causality."""
