#pragma once

// Closes every descriptor from `lowest` up, as closefrom() does since glibc 2.34. It takes no lock,
// so it is safe in the child of a threaded process.
void close_from(int lowest);
