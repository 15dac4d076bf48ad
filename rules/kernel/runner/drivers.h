// Why a driver is missing. OpenCL's loader passes over one that fails, and says nothing.
#pragma once

#include <string>

// What is wrong with each driver that is registered in the folder `vendors`; "" if nothing is.
std::string faults_of_drivers(const std::string& vendors);
