coldbase_test(simulation coldbase_db)
target_sources(simulation_test PRIVATE ../item.cc)
target_compile_options(simulation_test PRIVATE -O1)

# The linker sends these calls to system.cc, so the database is simulated as it is shipped.
foreach(symbol
    nanosleep
    pthread_cond_clockwait
    pthread_mutex_clocklock
    pthread_mutex_lock
    pthread_mutex_unlock
    _ZNSt18condition_variable10notify_allEv
    _ZNSt18condition_variable10notify_oneEv
    _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE
    _ZNSt6chrono3_V212steady_clock3nowEv
    _ZNSt6chrono3_V212system_clock3nowEv
    _ZN8coldbase8RandomIdEv
    _ZN8coldbase11ReplaceFileERKNSt10filesystem7__cxx114pathESt17basic_string_viewIcSt11char_traitsIcEE
    _ZN8coldbase14OpenLockedFileERKNSt10filesystem7__cxx114pathE
    _ZN8coldbase13ReadWholeFileERKNSt10filesystem7__cxx114pathE)
  target_link_options(simulation_test PRIVATE LINKER:--wrap=${symbol})
endforeach()
