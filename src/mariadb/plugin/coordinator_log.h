#pragma once

namespace coldbase::mariadb {

// Without a binary log, MariaDB notes in tc.log which prepared transactions are to commit. After a
// crash, it reads that list and then rolls all of them back, even one that has committed in
// another engine. This commits them first, in every engine.
//
// It is for the server's start, once all engines are up, and does its work once.
void CommitWhatTheCoordinatorLogged();

}  // namespace coldbase::mariadb
