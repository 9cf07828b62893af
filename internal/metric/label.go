package metric

// Separator stands between the labels in a group's key. No label holds it, and
// being the lowest byte, it makes keys sort as their labels do.
const Separator = 0
