// Sends every operation of ZooKeeper's client protocol. The secrets are fake.
//
//   java -cp 'lib/*' EveryOp.java HOST:PORT
//
// The server needs extendedTypesEnabled, and a DIGEST-MD5 user bob. The client
// needs a JAAS file with bob's password.
import java.util.*;
import org.apache.zookeeper.*;
import org.apache.zookeeper.admin.ZooKeeperAdmin;
import org.apache.zookeeper.data.*;

public class EveryOp {
  interface Call { void run() throws Exception; }

  static void refused(Call call) throws Exception {
    try {
      call.run();
    } catch (KeeperException expected) {
      return;
    }
    throw new IllegalStateException("the server accepted what it should refuse");
  }

  public static void main(String[] args) throws Exception {
    Watcher watcher = event -> {};
    List<ACL> open = ZooDefs.Ids.OPEN_ACL_UNSAFE;
    byte[] data = "FAKE-znode-data".getBytes();
    ZooKeeperAdmin zk = new ZooKeeperAdmin(args[0], 30000, watcher);
    zk.addAuthInfo("digest", "ops:FAKE-digest-password".getBytes());
    zk.create("/app", data, open, CreateMode.PERSISTENT);
    zk.create("/app/lock-", null, open, CreateMode.EPHEMERAL_SEQUENTIAL, new Stat());
    zk.create("/app/box", new byte[] {-1, -2}, open, CreateMode.CONTAINER);
    zk.create("/app/brief", data, open, CreateMode.PERSISTENT_WITH_TTL, new Stat(), 600000);
    zk.exists("/app/later", watcher);
    zk.getData("/app", watcher, null);
    zk.getChildren("/app", watcher);
    zk.getChildren("/app", false, new Stat());
    zk.addWatch("/app", watcher, AddWatchMode.PERSISTENT_RECURSIVE);
    zk.setData("/app", data, -1);
    zk.setACL("/app/brief", Collections.singletonList(new ACL(31, new Id("auth", "ops:FAKE-acl-password"))), -1);
    zk.getACL("/app/brief", new Stat());
    zk.sync("/app");
    zk.multi(List.of(Op.check("/app", -1), Op.create("/app/later", data, open, CreateMode.PERSISTENT),
        Op.create("/app/crate", data, open, CreateMode.CONTAINER), Op.create("/app/note", data, open, CreateMode.PERSISTENT_WITH_TTL.toFlag(), 600000),
        Op.setData("/app/later", data, -1), Op.delete("/app/later", -1)));
    refused(() -> zk.multi(List.of(Op.setData("/app", data, -1), Op.delete("/app/none", -1), Op.check("/app", -1))));
    zk.multi(List.of(Op.getData("/app"), Op.getData("/app/none"), Op.getChildren("/app")));
    zk.getEphemerals("/app");
    zk.getAllChildrenNumber("/app");
    zk.whoAmI();
    refused(() -> zk.reconfigure(null, "2", null, -1, new Stat()));

    // The watches are sent again on the new connection.
    zk.getTestable().closeSocket();
    try {
      zk.sync("/app");
    } catch (KeeperException.ConnectionLossException noticed) {
      // The client notices the closed socket only when it next sends.
    }
    Thread.sleep(4000);
    zk.exists("/app", watcher);
    zk.removeWatches("/app", watcher, Watcher.WatcherType.Data, false);
    zk.removeAllWatches("/app", Watcher.WatcherType.Any, false);
    zk.delete("/app/brief", -1);
    Thread.sleep(11000);
    zk.close();
  }
}
