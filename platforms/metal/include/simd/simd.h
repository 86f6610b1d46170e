// naga includes this, and uses nothing from it that metal_stdlib does not declare.
#pragma once
#include <metal_stdlib>
