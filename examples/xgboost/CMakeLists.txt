find_package(Arrow REQUIRED)
find_path(XGBOOST_INCLUDE_DIR xgboost/c_api.h REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)

add_executable(explain_xgboost main.cpp)
target_include_directories(explain_xgboost SYSTEM PRIVATE ${XGBOOST_INCLUDE_DIR})
target_link_libraries(explain_xgboost PRIVATE mobius::compiled nlohmann_json::nlohmann_json
                                              Arrow::arrow_shared ${XGBOOST_LIBRARY})
