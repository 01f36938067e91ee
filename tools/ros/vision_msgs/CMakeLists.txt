cmake_minimum_required(VERSION 3.12)
project(vision_msgs)
include(../messages.cmake)
