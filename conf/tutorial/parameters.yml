# Filled in below.
{}
